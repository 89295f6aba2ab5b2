"""Parameter search. Strategies see candidates and their values; evaluators see images."""
