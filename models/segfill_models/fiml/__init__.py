"""Full-information maximum likelihood: fits that use every partial row instead of dropping it."""
