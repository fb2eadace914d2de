FROM node:24-trixie AS build
WORKDIR /app
COPY . .
RUN npm ci --ignore-scripts && node scripts/build.mjs && npm prune --omit=dev --ignore-scripts

FROM node:24-trixie-slim
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap tini \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node -m 700 /data /data/workspaces \
  && ln -s /app/bin/skillcell.js /usr/local/bin/skillcell
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/bin bin
COPY --from=build /app/dist dist
COPY --from=build /app/policies policies
ENV SKILLCELL_HOME=/data
USER node
VOLUME /data
EXPOSE 8080
# Node does not reap the processes that a runner leaves when it ends.
ENTRYPOINT ["tini", "-s", "--", "skillcell"]
CMD ["serve", "--host", "0.0.0.0"]
