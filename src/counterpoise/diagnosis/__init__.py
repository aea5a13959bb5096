"""How hard a classification problem is, and why."""
