import protobuf from 'protobufjs';

// The parts of the CRI's v1 API that kprov uses, with the field numbers of k8s.io/cri-api. Enums are read as numbers.
const MESSAGES = `syntax = "proto3";
message Empty {}
message StatusRequest { bool verbose = 1; }
message StatusResponse { RuntimeStatus status = 1; map<string, string> info = 2; }
message RuntimeStatus { repeated RuntimeCondition conditions = 1; }
message RuntimeCondition { string type = 1; bool status = 2; string message = 4; }
message ListContainersResponse { repeated Container containers = 1; }
message Container {
  string id = 1; string pod_sandbox_id = 2; ContainerMetadata metadata = 3; int32 state = 6; int64 created_at = 7;
  map<string, string> labels = 8;
}
message ContainerMetadata { string name = 1; uint32 attempt = 2; }
message ContainerStatusRequest { string container_id = 1; }
message ContainerStatusResponse { ContainerStatus status = 1; }
message ContainerStatus { int64 finished_at = 6; int32 exit_code = 7; string reason = 10; string message = 11; }
message ImageRequest { ImageSpec image = 1; }
message ImageSpec { string image = 1; }
message ImageStatusResponse { Empty image = 1; }`;

/** A message that the sender left out is null. */
export interface CriMessages {
  Empty: object;
  StatusRequest: { verbose: boolean };
  StatusResponse: {
    status: { conditions: { type: string; status: boolean; message: string }[] } | null;
    info: Record<string, string>;
  };
  ListContainersResponse: {
    containers: {
      id: string;
      podSandboxId: string;
      metadata: { name: string; attempt: number } | null;
      state: number;
      createdAt: number;
      labels: Record<string, string>;
    }[];
  };
  ContainerStatusRequest: { containerId: string };
  ContainerStatusResponse: { status: { finishedAt: number; exitCode: number; reason: string; message: string } | null };
  ImageRequest: { image: { image: string } };
  ImageStatusResponse: { image: object | null };
}

let root: protobuf.Root | undefined;

function typeNamed(name: keyof CriMessages): protobuf.Type {
  return (root ??= protobuf.parse(MESSAGES).root).lookupType(name);
}

export function encode<Name extends keyof CriMessages>(name: Name, message: CriMessages[Name]): Uint8Array {
  return typeNamed(name).encode(message).finish();
}

export function decode<Name extends keyof CriMessages>(name: Name, bytes: Buffer): CriMessages[Name] {
  const type = typeNamed(name);
  // eslint-disable-next-line @typescript-eslint/no-unsafe-type-assertion -- protobuf has decoded it by MESSAGES
  return type.toObject(type.decode(bytes), { defaults: true, longs: Number }) as CriMessages[Name];
}
