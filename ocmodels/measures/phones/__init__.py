"""Each visit's profile by speech sound, against the controls and against earlier visits."""
