"""What a robot says while it runs: the messages, their way over MQTT, and recordings of them."""
