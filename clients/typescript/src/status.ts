import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { DurationSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import { BerthError, codeNamed, type Reason } from "./errors.js";
import { ErrorReason } from "./gen/index.js";

/** Turns what the transport threw into the error that a gRPC client would give. */
export function errorOfCall(thrown: unknown, address: string): BerthError {
  const error = ConnectError.from(thrown);
  const answered = !error.metadata.keys().next().done;
  if (answered || error.code === Code.DeadlineExceeded) return errorOfStatus(error);
  if (error.rawMessage.startsWith("serialize binary")) {
    return new BerthError("INVALID_ARGUMENT", error.rawMessage, { reason: "INVALID_FIELD" });
  }
  if (error.rawMessage.startsWith("parse binary")) return errorOfStatus(error);
  // Connect calls a broken connection Canceled, Aborted, Internal or Unknown, by how far the call had come.
  return new BerthError("UNAVAILABLE", `the connection to ${address} broke: ${error.rawMessage}`, {
    cause: error.cause,
  });
}

/** Reads google.rpc's details by field number: four fields do not earn a dependency on their schemas. */
function errorOfStatus(error: ConnectError): BerthError {
  const detail = (name: string) => {
    const found = error.details.find((each) => "type" in each && each.type === `google.rpc.${name}`);
    return found?.value instanceof Uint8Array ? found.value : undefined;
  };
  const info = detail("ErrorInfo");
  const reason = text(field(info, 1));
  const delay = field(detail("RetryInfo"), 1);
  return new BerthError(codeNamed(error.code), error.rawMessage, {
    reason: text(field(info, 2)) === "berth" && reason in ErrorReason ? (reason as Reason) : undefined,
    field: text(field(field(detail("BadRequest"), 1), 1)),
    retryAfterMs: delay && durationMs(fromBinary(DurationSchema, delay)),
  });
}

function field(message: Uint8Array | undefined, wanted: number): Uint8Array | undefined {
  const reader = new BinaryReader(message ?? new Uint8Array());
  while (reader.pos < reader.len) {
    const [number, type] = reader.tag();
    if (number === wanted && type === WireType.LengthDelimited) return reader.bytes();
    reader.skip(type, number);
  }
  return undefined;
}

function text(bytes: Uint8Array | undefined): string {
  return new TextDecoder().decode(bytes);
}
