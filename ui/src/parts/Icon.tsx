const PATHS = {
  logo: "M8 1.5l5.700 3.200v6.600L8 14.500l-5.700-3.200V4.700zM2.300 4.700L8 8l5.700-3.300M8 8v6.500",
  chevron: "M6 4l4 4-4 4",
  back: "M10 4L6 8l4 4",
  search: "M7 11.500a4.500 4.500 0 100-9 4.500 4.500 0 000 9zM10.500 10.500l3 3",
  copy: "M5.500 5.500h8v8h-8zM10.500 5.500v-3h-8v8h3",
  ok: "M3.500 8.500l3 3 6-7",
  error: "M4 4l8 8M12 4l-8 8",
  cancelled: "M8 13.500a5.500 5.500 0 100-11 5.500 5.500 0 000 11zM4.200 11.800l7.600-7.600",
  died: "M1.500 8h3l1.500-4 2.500 8L10 8h4.500",
  running: "M8 2.500A5.500 5.500 0 112.500 8",
  warning: "M8 2.500l6 11H2zM8 7v3M8 11.800v.1",
  call: "M8 9a1 1 0 100-2 1 1 0 000 2z",
  model: "M8 2l1.500 4.500L14 8l-4.500 1.500L8 14l-1.500-4.500L2 8l4.500-1.500z",
  program: "M5.500 4.500L2 8l3.500 3.500M10.500 4.500L14 8l-3.500 3.500",
  effect: "M9 2L3.500 9H8l-1 5 5.500-7H8z",
  expand: "M5 6l3-3 3 3M5 10l3 3 3-3",
  collapse: "M5 3l3 3 3-3M5 13l3-3 3 3",
  table: "M2.500 3.500h11v9h-11zM2.500 6.800h11M6.500 3.500v9",
  fork: "M4.500 2.500v11M4.500 10c0-3.500 7-1.500 7-7M9.500 4.500l2-2 2 2",
  stop: "M4.500 4.500h7v7h-7z",
  label: "M2.500 2.500h5l6 6-5 5-6-6zM5.400 5.400h.1",
  plus: "M8 3.500v9M3.500 8h9",
  theme: "M8 13.500a5.500 5.500 0 100-11 5.500 5.500 0 000 11zM8 2.500v11M8 6h5M8 10h5",
  keys: "M1.500 4h13v8h-13zM4.500 6.800h.1M8 6.800h.1M11.500 6.800h.1M5 9.500h6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton(props: {
  icon: IconName;
  label: string;
  disabled?: boolean;
  onClick: () => void;
}) {
  const { icon, label, ...rest } = props;
  return (
    <button type="button" class="quiet" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
