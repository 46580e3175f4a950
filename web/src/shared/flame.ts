import { button, el, keyed, percent } from "./dom";
import { keepingPlace } from "./place";
import { NEUTRAL } from "./theme";
import { bytes } from "./units";

export interface Stack {
  /** Outermost first. Frames with the same key and the same callers are drawn as one. */
  frames: { key: string; name: string }[];
  bytes: number;
  colour: string;
}

interface Branch {
  key: string;
  name: string;
  bytes: number;
  colour: string;
  parent: Branch | null;
  children: Map<string, Branch>;
}

const NARROWEST_SHARE = 0.001;

function merge(title: string, stacks: Stack[]): Branch {
  const root: Branch = { key: "", name: title, bytes: 0, colour: NEUTRAL, parent: null, children: new Map() };
  for (const { frames, bytes, colour } of stacks) {
    let parent = root;
    root.bytes += bytes;
    for (const { key, name } of frames) {
      const branch = parent.children.get(key) ?? { key, name, bytes: 0, colour, parent, children: new Map() };
      branch.bytes += bytes;
      if (branch.colour !== colour) branch.colour = NEUTRAL;
      parent.children.set(key, branch);
      parent = branch;
    }
  }
  return root;
}

/** A flame graph that grows downwards. A click on a frame gives it the whole width, and `widened` keeps its path. */
export function flameGraph(title: string, stacks: Stack[], widened: string[]): HTMLElement {
  const root = merge(title, stacks);
  const graph = el("div.flame");

  const bar = (branch: Branch) => {
    const text = `${branch.name} · ${bytes(branch.bytes)}`;
    const element = keyed(branch.key, button("frame", show.bind(null, branch), el("span", text)));
    element.title = `${text} (${((100 * branch.bytes) / root.bytes).toFixed(1)}%)`;
    element.style.background = branch.colour;
    return element;
  };

  const tree = (branch: Branch, least: number): HTMLElement => {
    const shown = [...branch.children.values()].filter((child) => child.bytes >= least);
    const children = shown
      .sort((a, b) => b.bytes - a.bytes)
      .map((child) => {
        const element = tree(child, least);
        element.style.width = percent(child.bytes / branch.bytes);
        return element;
      });
    return el("div", bar(branch), el("div.callees", ...children));
  };

  function show(focus: Branch): void {
    keepingPlace(graph, () => {
      graph.replaceChildren(tree(focus, focus.bytes * NARROWEST_SHARE));
      widened.length = 0;
      for (let at = focus; at.parent; at = at.parent) {
        graph.prepend(bar(at.parent));
        widened.unshift(at.key);
      }
    });
  }

  show(widened.reduce((branch, key) => branch.children.get(key) ?? branch, root));
  return graph;
}
