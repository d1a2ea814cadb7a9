"""Choose the pip packages, around what the stack and conda have fixed."""
