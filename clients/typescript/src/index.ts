/// <reference lib="esnext.disposable" preserve="true" />
export type { Items } from "./batch.js";
export type { ClientOptions } from "./channel.js";
export { Client, type PlaceOptions } from "./client.js";
export type { TlsOptions } from "./credentials.js";
export { BatchError, BerthError, type Code, ItemError, type Reason } from "./errors.js";
/** Every generated message, enum and service. */
export * as pb from "./gen/index.js";
export { type NodeSpec, type Placement, type PodSpec, PodState } from "./gen/index.js";
export type { HeartbeatOptions, Heartbeats, Measurements } from "./heartbeats.js";
export type { Change, Mirror } from "./mirror.js";
export type { ConfirmOptions, Rejection } from "./reports.js";
export { type Lister, type Listing, type PodLister, ResyncError, type ResyncOptions } from "./resync.js";
export type { CallOptions } from "./scope.js";
export type { Source, SourceOptions, StateChange } from "./source.js";
export type { Stub } from "./stub.js";
export type {
  Fields,
  GroupFilter,
  GroupValues,
  NamedNode,
  NamedPod,
  NodeFilter,
  NodeValues,
  PodFilter,
  PodListFilter,
  PodValues,
  Quantity,
  QueueValues,
} from "./values.js";
export { group, node, pod, queue } from "./values.js";
export type { Update, Watch, WatchOptions } from "./watch.js";
