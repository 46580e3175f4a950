def make_certificate(host, name="IP:127.0.0.1"):
    """Writes tls.key and the self-signed tls.crt into the host's folder."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -days 1"
    host.execute("openssl", *f"{request} -addext subjectAltName={name} -keyout tls.key -out tls.crt".split())
