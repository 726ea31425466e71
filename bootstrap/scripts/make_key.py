"""Prints a new RSA key pair of the given size, in the encodings that Salt writes."""

import sys

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

key = rsa.generate_private_key(public_exponent=65537, key_size=int(sys.argv[1]))
pem = serialization.Encoding.PEM
private: bytes = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
public: bytes = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
sys.stdout.buffer.write(private + public)
