"""The MQTT broker that the monitor starts when it is given none."""
