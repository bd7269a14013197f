"""Find the step that costs an evaluation the most, by forking its wrong rows at each step."""
