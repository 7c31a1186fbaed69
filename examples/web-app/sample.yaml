apiVersion: v1
kind: Secret
metadata:
  name: shop
stringData:
  GREETING: hello
---
apiVersion: web.example.com/v1
kind: WebApp
metadata:
  name: shop
spec:
  replicas: 2
  container:
    image: registry.example.com/shop:1.0
    envFromSecret: shop
