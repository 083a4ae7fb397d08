"""What `runs`, `log` and `status` report, in the shape of their JSON, and the text made from that."""
