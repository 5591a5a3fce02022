"""Local and remote bytes, with retries."""
