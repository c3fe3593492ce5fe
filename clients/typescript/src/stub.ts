import type {
  DescMessage,
  DescMethod,
  DescMethodStreaming,
  DescMethodUnary,
  DescService,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import type { Channel, Messages } from "./channel.js";
import { BerthError } from "./errors.js";
import { OpenStreamSchema, type StreamStateRequestSchema, SyncService } from "./gen/index.js";
import type { CallOptions } from "./scope.js";

/** Every call of a service, as the protos define it. */
export type Stub<Service extends DescService> = { [Name in keyof Service["method"]]: Call<Service["method"][Name]> };

type Call<Method> = Method extends {
  methodKind: infer Kind;
  input: infer I extends DescMessage;
  output: infer O extends DescMessage;
}
  ? (
      request: Kind extends "unary" | "server_streaming" ? MessageInitShape<I> : Messages<I>,
      options?: CallOptions,
    ) => Kind extends "unary" | "client_streaming" ? Promise<MessageShape<O>> : AsyncIterable<MessageShape<O>>
  : never;

type Request = MessageInitShape<DescMessage>;

export function createStub<Service extends DescService>(channel: Channel, service: Service): Stub<Service> {
  const calls = service.methods.map((method) => [method.localName, createCall(channel, method)]);
  return Object.fromEntries(calls);
}

function createCall(channel: Channel, method: DescMethod) {
  const stream = (requests: Messages<DescMessage>, options?: CallOptions) => {
    const filled = method === SyncService.method.streamState ? withOpenFilled(channel, requests) : requests;
    return channel.stream(channel.scope, method as DescMethodStreaming, () => filled, options);
  };
  switch (method.methodKind) {
    case "unary":
      return (request: Request, options?: CallOptions) =>
        channel.scope.run(options, (scope) => channel.call(scope, method as DescMethodUnary, request));
    case "server_streaming":
      return (request: Request, options?: CallOptions) => stream([request], options);
    case "client_streaming":
      return async (requests: Messages<DescMessage>, options?: CallOptions) => {
        const responses = [];
        for await (const response of stream(requests, options)) responses.push(response);
        if (responses.length === 1) return responses[0];
        throw new BerthError("INTERNAL", `${method.name} gave ${responses.length} responses instead of one`);
      };
    case "bidi_streaming":
      return stream;
  }
}

/** StreamState alone names its cluster and source one level down. */
async function* withOpenFilled(channel: Channel, requests: Messages<typeof StreamStateRequestSchema>) {
  for await (const request of requests) {
    const { message } = request;
    yield message?.case === "open"
      ? {
          sequence: request.sequence,
          message: { case: "open", value: channel.withDefaults(OpenStreamSchema, message.value) },
        }
      : request;
  }
}
