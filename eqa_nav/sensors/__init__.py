"""Converts driver messages, from rclpy or from bags, to registered frames."""
