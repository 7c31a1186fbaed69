apiVersion: v1
kind: Namespace
metadata:
  name: storefront
  labels:
    # Lets the clusters in namespace "default" put their credentials here.
    credentials.postgres.example.com/default: "true"
---
apiVersion: postgres.example.com/v1
kind: PostgresCluster
metadata:
  name: shop
spec:
  migration:
    image: postgres:18
    command: [psql, -c, CREATE EXTENSION IF NOT EXISTS pgcrypto]
  backup: { keep: 7 }
  applicationNamespace: storefront
---
apiVersion: postgres.example.com/v1
kind: PostgresDatabase
metadata:
  name: orders
spec:
  cluster: shop
  name: orders
