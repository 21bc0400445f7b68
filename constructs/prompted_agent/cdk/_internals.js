// The half of _internals.py that runs in Node, where a call into the CDK costs no round trip.
// _in_node.py loads it. It judges nothing: agents/_digest.py says what to read, and makes the digests.
"use strict";

const { CfnResource, Lazy, Names } = require("aws-cdk-lib");
const { CfnAgent, CfnAgentAlias } = require("aws-cdk-lib/aws-bedrock");
const { Policy, Role } = require("aws-cdk-lib/aws-iam");

/** @typedef {{unversioned: string[], roleIdentity: string[]}} Wanted Names of properties, in lower case. */

/** Reads a stack's agents back, and holds their digests until the next synthesis. */
class Watcher {
  #stack;
  #wanted;
  #agents = [];
  #digests = {};
  #wasRead = false;

  /** @param {import("aws-cdk-lib").Stack} stack @param {Wanted} wanted */
  constructor(stack, wanted) {
    this.#stack = stack;
    this.#wanted = wanted;
  }

  /**
   * Makes an agent that has a role of its own. agents/_resources.py makes any other, step by step.
   * @param {import("constructs").Construct} scope
   * @param {import("aws-cdk-lib/aws-bedrock").CfnAgentProps} props @param {boolean} isNamed
   * @param {import("aws-cdk-lib/aws-iam").IPrincipal} assumedBy
   * @param {import("aws-cdk-lib/aws-iam").PolicyStatement[]} statements
   * @param {string[]} aroundDigest What stands before and after it in the alias's description.
   */
  createAgent(scope, props, isNamed, assumedBy, statements, aroundDigest) {
    const name = isNamed ? props.agentName : makeName(scope);
    const role = new Role(scope, "Role", { assumedBy });
    const agent = this.createResource(scope, { ...props, agentName: name }, role);
    const policy = new Policy(scope, "Policy", { statements, roles: [role] });
    const [number, agentId, digest] = this.watch(agent, policy);
    const description = aroundDigest.join(digest);
    const alias = new CfnAgentAlias(scope, "Alias-live", { agentAliasName: "live", agentId, description });
    return [role, policy, name, agent, alias, number, agentId, description];
  }

  /**
   * @param {import("constructs").Construct} scope
   * @param {import("aws-cdk-lib/aws-bedrock").CfnAgentProps} props
   * @param {import("aws-cdk-lib/aws-iam").IRole} role
   */
  createResource(scope, props, role) {
    return new RecordingAgent(scope, props, role, this.#wanted);
  }

  /**
   * @param {RecordingAgent} agent
   * @param {Policy} [policy] The service tests the role as it creates the agent.
   * @returns {[number, string, string]} Its number, and tokens for its id and its digest.
   */
  watch(agent, policy) {
    if (policy) agent.node.addDependency(policy);
    const number = this.#agents.push(agent) - 1;
    const digest = Lazy.uncachedString({ produce: (context) => this.#produce(number, context.preparing) });
    return [number, agent.attrAgentId, digest];
  }

  /** @param {number} number @returns {object} With its tokens. */
  readVersioned(number) {
    return this.#agents[number].readVersioned();
  }

  /** @param {number[]} numbers @returns {string} A JSON list, with the `agent` and `role` of each. */
  resolveAgents(numbers) {
    this.#wasRead = true;
    const agents = numbers.map((number) => this.#agents[number]);
    const values = agents.map((agent) => ({ agent: agent.readVersioned(), role: agent.readRoleIdentity() }));
    // jsii leaves out a key whose value is null, and deployed digests were made that way.
    return JSON.stringify(this.#stack.resolve(values), (_, value) => value ?? undefined);
  }

  /** @param {number} number @param {boolean} preparing @returns {string} */
  #produce(number, preparing) {
    if (typeof preparing !== "boolean") refuse("a token cannot tell which pass resolves it");
    // Each synthesis starts with a pass that only looks for references. After it, nothing changes.
    if (preparing) {
      if (this.#wasRead) this.forgetDigests();
      [this.#wasRead, this.#digests] = [false, {}];
      return "";
    }
    if (!(number in this.#digests)) this.#digests = this.listDigests(number);
    return this.#digests[number];
  }

  // Python overrides these two.
  listDigests() {}
  forgetDigests() {}
}

/** A `CfnAgent` that remembers its raw overrides, which the CDK gives no way to read. */
class RecordingAgent extends CfnAgent {
  #role;
  #roleArn;
  #wanted;
  #overrides = [];

  /**
   * @param {import("constructs").Construct} scope
   * @param {import("aws-cdk-lib/aws-bedrock").CfnAgentProps} props
   * @param {import("aws-cdk-lib/aws-iam").IRole} role @param {Wanted} wanted
   */
  constructor(scope, props, role, wanted) {
    const roleArn = role.roleArn;
    super(scope, "Resource", { ...props, agentResourceRoleArn: roleArn });
    [this.#role, this.#roleArn, this.#wanted] = [role, roleArn, wanted];
  }

  /** @param {string} path @param {unknown} value */
  addOverride(path, value) {
    const [section, name = ""] = path.split(".");
    if (section === "Properties" && this.#isVersioned(name)) this.#overrides.push({ path, value });
    super.addOverride(path, value);
  }

  /** @returns {{properties: object, overrides: object[]}} */
  readVersioned() {
    return { properties: select(this, (name) => this.#isVersioned(name)), overrides: this.#overrides };
  }

  /** @returns {object | undefined} Nothing where the role is not this app's, or was swapped in the L1. */
  readRoleIdentity() {
    const role = this.agentResourceRoleArn === this.#roleArn && this.#role.node.defaultChild;
    if (!role || !CfnResource.isCfnResource(role)) return undefined;
    return select(role, (name) => this.#wanted.roleIdentity.includes(name.toLowerCase()));
  }

  /** @param {string} name @returns {boolean} */
  #isVersioned(name) {
    return !this.#wanted.unversioned.includes(name.toLowerCase());
  }
}

/** As `unique_name` in _stack.py. @param {import("constructs").Construct} scope @returns {string} */
function makeName(scope) {
  const name = Names.uniqueResourceName(scope, { maxLength: 64, separator: "-" });
  return name.replace(/-+/g, "-").replace(/^-|-$/g, "");
}

/** @param {CfnResource} resource @param {(name: string) => boolean} isWanted @returns {object} */
function select(resource, isWanted) {
  const properties = Object.entries(resource.cfnProperties ?? {});
  if (!properties.length) refuse(`the properties of ${resource.node.path} cannot be read`);
  return Object.fromEntries(properties.filter(([name]) => isWanted(name)));
}

/** @param {string} problem @returns {never} */
function refuse(problem) {
  throw new Error(
    `This release of aws-cdk-lib does not work as prompted-agent expects: ${problem}. ` +
      "Upgrade prompted-agent, or pin aws-cdk-lib to an earlier release.",
  );
}

module.exports = { Watcher };
