"""Prompts: their syntax, and how their scores become one."""
