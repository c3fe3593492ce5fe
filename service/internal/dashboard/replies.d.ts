// What the page reads of the API's replies. JSON leaves out every field that has its zero value.

type Amounts = Record<string, string>;
type PodRef = { namespace: string; name: string };

interface Replies {
  ListClusters: { clusters?: { name: string }[] };
  GetOverview: Overview;
  ListQueues: { queues?: Queue[]; nextPageToken?: string };
  GetNode: { node: FleetNode };
  ListPods: { pods?: { placement: Placement }[] };
  ExplainPod: Explanation;
}

interface Overview {
  resources: { name: string; capacity?: number; used?: number }[];
  resource: string;
  zones?: Zone[];
  omittedNodes?: number;
  placedPods?: number;
  pendingPods?: number;
  causes?: { cause: string; pods: number }[];
  waiting?: WaitingPods[];
  activity?: Period[];
  periodSeconds: number;
}

interface Zone {
  region?: string;
  zone?: string;
  nodes: string[];
  capacity: number[];
  used: number[];
  conditions?: Record<number, string>;
}

interface WaitingPods {
  cause: string;
  reason: string;
  pods: number;
  examples: PodRef[];
  sinceTime: string;
}

interface Period {
  placements?: number;
  p50Seconds?: number;
  p99Seconds?: number;
}

interface Queue {
  spec: { name: string; parent?: string; guarantee?: Amounts; limit?: Amounts; weight?: number };
  placedPods?: number;
  pendingPods?: number;
  dominantResource?: string;
  share?: number;
  fairShare?: number;
}

interface Device {
  id: string;
  kind?: string;
  attributes?: Record<string, Record<string, string>>;
  unhealthy?: boolean;
}

interface NodeMarks {
  labels?: Record<string, string>;
  taints?: { key: string; value?: string; effect: string }[];
}

interface FleetNode {
  spec: NodeMarks & { name: string; allocatable?: Amounts; devices?: Device[]; unschedulable?: boolean };
  overrides?: NodeMarks & { cordoned?: boolean; drain?: object };
  usage?: {
    pods?: number;
    requested?: Amounts;
    overcommitted?: Amounts;
    deviceShareMilli?: Amounts;
    conflicts?: string[];
  };
  health?: { silentTime?: string; pressures?: string[]; setAsideUntil?: string; lastFault?: string };
}

interface Placement extends PodRef {
  state: string;
  requests?: Amounts;
  devices?: { id: string; shareMilli?: number }[];
}

interface Explanation {
  summary: string;
  totalNodes?: number;
  feasibleNodes?: number;
  obstacles?: { rule?: string; nodes?: number; message: string }[];
  neverFits?: boolean;
  preemption?: { node: string; victims?: PodRef[] };
}
