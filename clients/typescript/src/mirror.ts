import { equals } from "@bufbuild/protobuf";
import { Background } from "./background.js";
import { type Placement, type PlacementEvent, PlacementSchema, RemovalReason } from "./gen/index.js";
import { type CallOptions, Condition, Scope } from "./scope.js";
import type { NamedPod } from "./values.js";
import type { Update } from "./watch.js";

/** How one pod changed. A name that passes to another uid is two changes: one pod left, and another came. */
export interface Change {
  /** Absent if the pod is new. */
  before?: Placement;
  /** Absent if the pod has left. */
  after?: Placement;
  /** Why it left. Absent if a reset showed only that it had. */
  removal?: keyof typeof RemovalReason;
}

/** A local map of placements, which a watch keeps up to date. It always shows one whole revision. */
export class Mirror implements Iterable<Placement>, AsyncDisposable {
  readonly #pods = new Map<string, Placement>();
  /** For each loop over `changes`: what it has yet to hear, with at most one change to a pod. */
  readonly #unheard = new Set<Map<string, Change>>();
  readonly #updated = new Condition();
  readonly #task: Background;
  #cursor = "";
  #revision = 0n;

  /** Use `client.mirror`. */
  constructor(
    parent: Scope,
    signal: AbortSignal | undefined,
    watch: (signal: AbortSignal) => AsyncIterable<Update<PlacementEvent>>,
  ) {
    this.#task = new Background("mirror", parent, signal);
    this.#task.start(async () => {
      for await (const update of watch(this.#task.scope.signal)) this.#apply(update);
    });
  }

  /** The cursor of the latest update. */
  get cursor(): string {
    return this.#cursor;
  }

  /** The revision that it shows. */
  get revision(): bigint {
    return this.#revision;
  }

  get size(): number {
    return this.#pods.size;
  }

  /** Returns a pod's placement. Given a uid, it returns no other holder of the name. */
  get(pod: NamedPod): Placement | undefined {
    const named = typeof pod === "string" ? { name: pod } : pod;
    const found = this.#pods.get(keyOf(named));
    return named.uid && named.uid !== found?.uid ? undefined : found;
  }

  [Symbol.iterator](): IterableIterator<Placement> {
    return this.#pods.values();
  }

  /** Calls `test` now and after each update, and returns its first truthy result. */
  wait<T>(test: (mirror: this) => T, options?: CallOptions): Promise<Exclude<T, undefined | null | false>> {
    return this.#task.scope.run(options, async (scope) => {
      let result: T | undefined;
      await this.#updated.until(scope, () => {
        result = test(this);
        return Boolean(result);
      });
      return result as Exclude<T, undefined | null | false>;
    });
  }

  /**
   * Yields each pod that it holds as new, and then what changes, also across resets. A slow loop misses no
   * outcome and needs no queue: the changes to a pod that it has yet to hear of are merged into one.
   */
  async *changes(options?: CallOptions): AsyncGenerator<Change, void> {
    const scope = new Scope(this.#task.scope, options);
    const unheard = new Map<string, Change>();
    for (const after of this) merge(unheard, after, { after });
    this.#unheard.add(unheard);
    try {
      while (await this.#updated.until(scope, () => unheard.size > 0)) {
        for (const [key, change] of unheard) {
          scope.signal.throwIfAborted();
          unheard.delete(key);
          yield change;
        }
      }
    } finally {
      this.#unheard.delete(unheard);
      scope.end();
    }
  }

  /** Resolves, with the cause, once it has stopped following the cluster. It never rejects. */
  get done(): Promise<unknown> {
    return this.#task.done;
  }

  close(): Promise<void> {
    return this.#task.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #apply({ events, snapshot, cursor, revision }: Update<PlacementEvent>): void {
    if (snapshot) {
      const listed = new Set(events.map(({ placement }) => placement && keyOf(placement)));
      for (const key of this.#pods.keys()) if (!listed.has(key)) this.#remove(key);
    }
    for (const { placement, removal } of events) {
      if (!placement) continue;
      const key = keyOf(placement);
      const known = this.#pods.get(key);
      if (removal) {
        if (known?.uid === placement.uid) this.#remove(key, RemovalReason[removal] as Change["removal"]);
      } else if (!(snapshot && known && equals(PlacementSchema, known, placement))) {
        if (known && known.uid !== placement.uid) this.#remove(key);
        this.#announce(placement, { before: this.#pods.get(key), after: placement });
        this.#pods.set(key, placement);
      }
    }
    this.#cursor = cursor;
    this.#revision = revision;
    this.#updated.notify();
  }

  #remove(key: string, removal?: Change["removal"]): void {
    const before = this.#pods.get(key);
    this.#pods.delete(key);
    if (before) this.#announce(before, { before, removal });
  }

  #announce(pod: Placement, change: Change): void {
    for (const unheard of this.#unheard) merge(unheard, pod, change);
  }
}

function merge(unheard: Map<string, Change>, pod: Placement, change: Change): void {
  const key = `${keyOf(pod)}\0${pod.uid}`;
  const { before } = unheard.get(key) ?? change;
  if (before || change.after) unheard.set(key, { ...change, before });
  else unheard.delete(key);
}

function keyOf({ namespace, name }: { namespace?: string; name: string }): string {
  return `${namespace || "default"}\0${name}`;
}
