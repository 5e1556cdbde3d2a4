"""What keeps the model and strangers away from the owner's keys and files."""
