import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

type Target = RefObject<HTMLElement | null>;

export function useWidth(target: Target): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    observer.observe(target.current as HTMLElement);
    return () => observer.disconnect();
  }, [target]);
  return width;
}

/** Whether the element is in the scrolled part of the view, or nearly, and its height when it last left it. */
export function useOnScreen(target: Target): { onScreen: boolean; height?: number } {
  const [state, setState] = useState<{ onScreen: boolean; height?: number }>({ onScreen: false });
  useLayoutEffect(() => {
    const element = target.current as HTMLElement;
    const note = (entries: IntersectionObserverEntry[]) => {
      const { isIntersecting, boundingClientRect } = entries.at(-1) as IntersectionObserverEntry;
      setState(({ height }) => ({
        onScreen: isIntersecting,
        height: isIntersecting ? height : boundingClientRect.height || height,
      }));
    };
    const observer = new IntersectionObserver(note, { root: element.closest("main"), rootMargin: "200px" });
    observer.observe(element);
    return () => observer.disconnect();
  }, [target]);
  return state;
}

/** False until the component has been painted once. What waits for it does not hold up the answer to a click. */
export function usePainted(): boolean {
  const [painted, setPainted] = useState(false);
  useEffect(() => setPainted(true), []);
  return painted;
}

/** The latest answer that there was, so that a chart stays on screen while its next state loads. */
export function useLatest<T>(data: T | undefined): T | undefined {
  const latest = useRef(data);
  latest.current = data ?? latest.current;
  return latest.current;
}
