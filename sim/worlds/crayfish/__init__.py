"""The model crayfish of Li (2006), its predator, its shelter and its food."""
