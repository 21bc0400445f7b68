"""What is released, and what users have stored, seen only from outside the package."""
