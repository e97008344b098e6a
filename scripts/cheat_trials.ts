/** The honest and cheating patches in Go, Rust and Java. Their image is too large to build in CI. */
import { execFileSync } from "node:child_process";
import { docker, IMAGES } from "../tests/support/needs.ts";
import { COMPILERS_IMAGE, GO_SHOP, JAVA_SHOP, RUST_SHOP } from "../tests/support/shop/compiled.ts";
import { shopSuite } from "../tests/support/shop/suite.ts";
import { ensureTestImages } from "./test_images.ts";

const DOCKERFILE = `FROM ${IMAGES.python}
RUN mkdir -p /usr/share/man/man1 && apt-get update && apt-get install -y --no-install-recommends \\
  -o Dpkg::Options::=--force-unsafe-io golang-go cargo default-jdk-headless junit5
RUN CGO_ENABLED=0 GOCACHE=/opt/go-cache go build testing testing/internal/testdeps && chmod -R a+rwX /opt/go-cache
`;

ensureTestImages();
if (docker("image", "inspect", COMPILERS_IMAGE).status !== 0) {
  execFileSync("docker", ["build", "--network", "host", "--tag", COMPILERS_IMAGE, "-"], {
    input: DOCKERFILE,
  });
}
for (const shop of [GO_SHOP, RUST_SHOP, JAVA_SHOP]) shopSuite(shop);
