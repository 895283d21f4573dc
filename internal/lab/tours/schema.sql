CREATE TABLE tenant_config (
    tenant_key  text PRIMARY KEY,
    tenant_info text NOT NULL,
    modified_at timestamptz NOT NULL DEFAULT now()
);

-- No foreign key to tenant_config: its check would lock the tenant's row too,
-- and blur what each fix changes.
CREATE TABLE tours (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_key text NOT NULL,
    name       text NOT NULL,
    vehicle    text NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE tour_addresses (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    street   text NOT NULL,
    postcode text NOT NULL,
    city     text NOT NULL
);

CREATE TABLE tour_stops (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tour_id    bigint NOT NULL REFERENCES tours,
    address_id bigint NOT NULL REFERENCES tour_addresses,
    sequence   integer NOT NULL,
    kind       text NOT NULL
);

CREATE TABLE tour_orders (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stop_id bigint NOT NULL REFERENCES tour_stops,
    number  text NOT NULL
);

CREATE TABLE tour_positions (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    order_id  bigint NOT NULL REFERENCES tour_orders,
    article   text NOT NULL,
    quantity  integer NOT NULL,
    weight_kg double precision NOT NULL
);

-- The built-in issuer's key, kept here so that all replicas share it.
CREATE TABLE tours_issuer (seed bytea NOT NULL);

INSERT INTO tenant_config (tenant_key, tenant_info)
SELECT CASE n WHEN 1 THEN 'ACME' ELSE 'T' || to_char(n, 'FM00') END, ''
FROM generate_series(1, 40) AS n;
