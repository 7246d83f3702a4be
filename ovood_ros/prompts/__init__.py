"""The syntax of prompts, and the paper's ways to combine their scores."""
