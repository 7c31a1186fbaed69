FROM node:22 AS build
WORKDIR /app
COPY . .
RUN npm ci
RUN npm run build

# The image holds Node and the bundle: no node_modules, and nothing of the generator.
FROM node:22-slim
WORKDIR /app
COPY --from=build /app/dist .
# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
CMD ["node", "--enable-source-maps", "main.mjs"]
