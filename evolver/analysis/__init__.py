"""Taking a network apart, in any compiled world: what matters in it, and what it can do without."""
