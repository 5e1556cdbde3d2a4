"""What model requests cost, and the daily cap."""
