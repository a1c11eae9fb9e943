"""What joins the gateway to anything but our own nodes. Each is a `gateway.adapter.Adapter`."""
