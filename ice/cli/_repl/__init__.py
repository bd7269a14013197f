"""`ice repl`: Python and questions at one prompt."""
