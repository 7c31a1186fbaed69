apiVersion: __NAME__/v1
kind: Greeting
metadata:
  name: world
spec:
  to: world
