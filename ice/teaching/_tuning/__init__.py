"""Learn a tuning from a data set's final answers and from labels."""
