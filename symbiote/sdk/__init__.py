"""What `import symbiote` offers."""
