import { basename } from 'node:path';
import { fields, Type } from '../../schema/types.ts';
import { defineModule } from '../module.ts';
import { checkDeliveryOptions, DELIVERY_PARAMS, DeliveryResult, deliveryVerdict, probeDelivery } from './deliver.ts';
import { encodeText } from './encoding.ts';
import { UNSUPPORTED_ATTRIBUTES } from './params.ts';
import { inMemory, onController } from './sources.ts';

const DELIMITER_ADVICE = 'templates are Handlebars; write \\{{ for braces that should stay';
const WHITESPACE_ADVICE = 'remove it: a line that holds only a block tag leaves nothing, and {{~ and ~}} trim more';

export const template = defineModule({
  name: 'template',
  summary: 'Renders a Handlebars template into a file on the host.',
  params: fields({
    src: Type.String({ description: "The template, in the role's `templates` folder or beside the inventory." }),
    ...DELIVERY_PARAMS,
  }),
  result: DeliveryResult,
  unsupported: {
    ...UNSUPPORTED_ATTRIBUTES,
    block_start_string: DELIMITER_ADVICE,
    block_end_string: DELIMITER_ADVICE,
    comment_start_string: DELIMITER_ADVICE,
    comment_end_string: DELIMITER_ADVICE,
    variable_start_string: DELIMITER_ADVICE,
    variable_end_string: DELIMITER_ADVICE,
    trim_blocks: WHITESPACE_ADVICE,
    lstrip_blocks: WHITESPACE_ADVICE,
    newline_sequence: 'templates are written as they render; change line endings afterwards with `replace`',
    output_encoding: 'templates are written as UTF-8; send a file in another encoding with `copy`',
  },
  templateParam: 'src',
  prepare(options, controller) {
    checkDeliveryOptions(options);
    const path = controller.find(options.src, 'templates');
    const { mode } = onController(path);
    return { options, name: basename(path), source: inMemory(encodeText(controller.render(path)), mode) };
  },
  probe: ({ source, name, options }, host) => probeDelivery(host, source, name, options),
  diff: ({ options }, comparison) => deliveryVerdict(comparison, options),
});
