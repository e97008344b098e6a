/** The parts of the OCI image format that are read or written here. */

export const TYPES = {
  manifest: "application/vnd.oci.image.manifest.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar",
  manifests: [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
  ],
};

export interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
}

export interface Manifest {
  config?: Descriptor;
  layers?: Descriptor[];
  /** In an index, in place of both. */
  manifests?: (Descriptor & { platform?: { os: string; architecture: string } })[];
}

/** Times are in nanoseconds, and 0 means the default. */
export interface Healthcheck {
  Test?: string[] | null;
  Interval?: number;
  Timeout?: number;
  StartPeriod?: number;
  Retries?: number;
}

export interface Config {
  os: string;
  architecture: string;
  variant?: string;
  config?: {
    User?: string;
    Env?: string[] | null;
    WorkingDir?: string;
    Entrypoint?: string[] | null;
    Cmd?: string[] | null;
    Healthcheck?: Healthcheck | null;
    Labels?: Record<string, string> | null;
    Volumes?: object | null;
  } | null;
  rootfs: { type: "layers"; diff_ids: string[] };
}

export interface Layer extends Descriptor {
  /** The digest of its archive before compression. */
  diffId: string;
}

export interface Contents {
  config: Config;
  layers: Layer[];
}

/** Says what kind of image proctor made. */
export const KIND_LABEL = "proctor.image";

export const platformOf = ({ os, architecture, variant }: Config) =>
  [os, architecture, variant].filter(Boolean).join("/");
