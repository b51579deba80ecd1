"""Sources of evidence, as they are stored and applied. `learners` has their fitting halves."""
