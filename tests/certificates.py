"""A certificate authority for tests on loopback."""

import ssl

import trustme


class Authority:
    def __init__(self, folder, host):
        authority = trustme.CA()
        issued = authority.issue_cert(host)
        self.root, self.certificate, self.key = folder / "root.pem", folder / "server.pem", folder / "server.key"
        authority.cert_pem.write_to_path(self.root)
        issued.cert_chain_pems[0].write_to_path(self.certificate)
        issued.private_key_pem.write_to_path(self.key)
        self.serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        issued.configure_cert(self.serving)
