"""What the services tell each other. None of it is a public interface."""
