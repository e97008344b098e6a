# The image for Pi on Daytona: Python for pack verifiers, and one exact Pi. It holds no credentials.
ARG NODE_IMAGE=node:24-bookworm-slim
ARG PYTHON_IMAGE=python:3.12-slim@sha256:423ed6ab25b1921a477529254bfeeabf5855151dc2c3141699a1bfc852199fbf

FROM ${NODE_IMAGE} AS pi
WORKDIR /opt/pi
COPY package.json .
RUN npm install --ignore-scripts --no-audit --no-fund

# The user stays root, so that proctor can prepare the workspace. It runs the agent and the verifier as 1000:1000.
FROM ${PYTHON_IMAGE}
COPY --from=pi /usr/local/bin/node /usr/local/bin/node
COPY --from=pi /opt/pi /opt/pi
RUN ln -s /opt/pi/node_modules/.bin/pi /usr/local/bin/pi \
 && python --version && tar --version && setpriv --version \
 && test "$(PI_OFFLINE=1 PI_CODING_AGENT_DIR=/tmp/pi-check pi --version 2>&1)" = 0.80.6 \
 && rm -rf /tmp/pi-check
