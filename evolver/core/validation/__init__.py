"""Which genome to export, and when to stop. Both are judged on trials that selection never sees."""
