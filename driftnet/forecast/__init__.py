"""Running a model on a user's own fields."""
