"""Running the steps of a recipe, in this process or as shell commands."""
