"""Many runs under several conditions, and the statistics that compare them."""
