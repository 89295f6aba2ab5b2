"""What is learnt from training images: tuned settings, predicted settings and models."""
