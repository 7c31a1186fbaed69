apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    # Asks for the Secrets that namespace "default" offers.
    secrets.replicator.example.com/default: "true"
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
  namespace: default
  labels:
    replicator.example.com/replicate: "true"
stringData:
  token: not-a-real-token
