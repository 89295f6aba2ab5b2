"""Planning and scoring a run, and the commands that tune, train, predict and score."""
