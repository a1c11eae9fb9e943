"""Runs Home Assistant's core for `support.hass`, under Home Assistant's own Python.

The `hass` command always loads analytics and network discovery, so this starts the integrations
itself. Arguments: the folder and the HTTP port.
"""

import asyncio
import logging
import os
import sys
from datetime import timedelta
from unittest.mock import AsyncMock, patch

from homeassistant import auth, bootstrap, config, config_entries, core, core_config, loader
from homeassistant.auth.const import GROUP_ID_ADMIN, GROUP_ID_USER
from homeassistant.auth.models import TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN
from homeassistant.components import http, websocket_api
from homeassistant.components.recorder.tasks import SynchronizeTask
from homeassistant.const import EntityCategory
from homeassistant.helpers import area_registry, device_registry, entity_registry, recorder
from homeassistant.setup import async_setup_component

HOST = "127.0.0.1"
INTEGRATIONS = ["homeassistant", "http", "websocket_api", "auth", "config", "recorder", "history"]
INTEGRATIONS += ["input_boolean", "input_select", "input_number", "calendar"]


def keep_to_loopback(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        address = arguments[1]
        if (event, address) == ("socket.bind", ("", 0)):
            return  # paho does so before it connects
        if isinstance(address, tuple) and address[0] not in (HOST, "::1"):
            logging.error("refused %s to %s", event, address)
            raise PermissionError(f"{address} is not on loopback")


async def add_entry(hass, domain, answers):
    """Go through an integration's dialog, once."""
    if not hass.config_entries.async_entries(domain):
        flow = await hass.config_entries.flow.async_init(domain, context={"source": "user"})
        result = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
        assert result["type"] == "create_entry", result


async def add_mqtt(hass, broker):
    plain = {"set_client_cert": False, "set_ca_cert": "off", "transport": "tcp"}
    await add_entry(hass, "mqtt", broker | {"other_settings": plain})


async def make_token(hass, name, group):
    if not os.path.exists(path := hass.config.path(f"{name}.token")):
        user = await hass.auth.async_create_user(name, group_ids=[group])
        refresh = await hass.auth.async_create_refresh_token(
            user,
            client_name=name,
            token_type=TOKEN_TYPE_LONG_LIVED_ACCESS_TOKEN,
            access_token_expiration=timedelta(days=3650),
        )
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(hass.auth.async_create_access_token(refresh) + "\n")


async def set_states(hass, rows):
    for entity, state, attributes, at in rows:
        if state is None:
            hass.states.async_remove(entity)
            continue
        if attributes is None and (old := hass.states.get(entity)):
            attributes = {k: v for k, v in old.attributes.items() if k != "restored"}
        hass.states.async_set(entity, state, attributes, timestamp=at)


async def record(hass):
    """Wait until the recorder has committed, and knows how far back its states now go."""
    instance = recorder.get_instance(hass)
    await hass.async_block_till_done()
    # The recorder's own wait returns at once while it holds an event that it has yet to write.
    instance.queue_task(SynchronizeTask(committed := hass.loop.create_future()))
    await committed

    def find_oldest():
        with recorder.session_scope(hass=hass, read_only=True) as session:
            instance.states_manager.load_from_db(session)

    await instance.async_add_executor_job(find_oldest)


async def register(hass, entity, area, device, category):
    """As an integration would. The area is the device's if there is one, else the entity's."""
    area_id = area and area_registry.async_get(hass).async_get_or_create(area).id
    device_id = None
    if device:
        devices = device_registry.async_get(hass)
        [entry] = hass.config_entries.async_entries("local_calendar")  # a device needs some owner
        device_id = devices.async_get_or_create(
            config_entry_id=entry.entry_id, identifiers={("rig", device)}, name=device
        ).id
        devices.async_update_device(device_id, area_id=area_id)
    domain, name = entity.split(".")
    entities = entity_registry.async_get(hass)
    made = entities.async_get_or_create(
        domain, "rig", name, entity_category=category and EntityCategory(category)
    )
    entities.async_update_entity(
        made.entity_id,
        new_entity_id=entity,
        device_id=device_id,
        area_id=None if device else area_id,
    )


def serve(hass, function):
    @websocket_api.async_response
    async def handle(hass, connection, message):
        await function(hass, *message["arguments"])
        connection.send_result(message["id"])

    name = f"rig/{function.__name__}"
    schema = websocket_api.BASE_COMMAND_MESSAGE_SCHEMA.extend({"type": name, "arguments": list})
    websocket_api.async_register_command(hass, name, handle, schema)


async def main(folder, port):
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    await bootstrap.async_load_base_functionality(hass)
    await core_config.async_process_ha_core_config(hass, settings.get("homeassistant", {}))
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    recorder.async_initialize_recorder(hass)
    if not os.path.exists(hass.config.path(".storage", "http")):
        store = await http.config.async_get_and_load_store(hass)
        wanted = http.config.HTTP_STORAGE_SCHEMA({"server_host": HOST, "server_port": port})
        await store.async_set_pending(wanted)
        await store.async_promote_pending()
    added = hass.config_entries.async_domains()
    for domain in [*INTEGRATIONS, "local_calendar", *settings, *added]:
        assert await async_setup_component(hass, domain.split()[0], settings), domain
    await add_entry(hass, "local_calendar", {"calendar_name": "Plans"})
    await make_token(hass, "owner", GROUP_ID_ADMIN)
    await make_token(hass, "user", GROUP_ID_USER)
    for function in (add_mqtt, set_states, record, register):
        serve(hass, function)
    await hass.async_start()
    print("ready", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # it ends with the test, however that ends
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s %(name)s %(message)s")
    logging.getLogger("homeassistant.components.mqtt.client").setLevel(logging.INFO)
    sys.addaudithook(keep_to_loopback)
    # It would find its own address by connecting a socket to a public one.
    with patch.object(http, "async_get_source_ip", AsyncMock(return_value=HOST)):
        asyncio.run(main(sys.argv[1], int(sys.argv[2])))
